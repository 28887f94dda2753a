"""What a running site needs beside its apps: logs, probes, metrics, rate limits and storage."""
