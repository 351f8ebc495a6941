# Scrapes the three nodes that `make run` starts. List your own nodes, and not a load balancer.
global:
  scrape_interval: 15s
  evaluation_interval: 15s
rule_files: [alerts.yml]
scrape_configs:
  - job_name: tocsin
    # This file, beside the one you are reading, holds the nodes' TOCSIN_METRICS_TOKEN.
    # For `make run`, copy it from .local-cluster.
    authorization: {credentials_file: metrics-token}
    static_configs:
      - targets: ["127.0.0.1:7700", "127.0.0.1:7710", "127.0.0.1:7720"]
