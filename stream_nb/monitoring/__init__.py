"""What a process tells Prometheus and its probes."""
