"""Threads, the processor or GPU, and pretrained networks."""
