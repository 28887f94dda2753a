"""What a training has to report, as plain values. The platform lays them out."""
