"""Organisations, plants, roles and tokens, and the scope that keeps tenants apart."""
