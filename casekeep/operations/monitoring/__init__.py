"""What an operator watches: each request's identifier and log line, and the metrics for Prometheus."""
