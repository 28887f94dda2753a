"""What happens to a frame whatever its quantity: correcting, screening, measuring and drawing."""
