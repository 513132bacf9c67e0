global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: stream-nb
    # Every process answers to this name: as an alias in Compose, a headless Service in Kubernetes.
    # Elsewhere, list them under static_configs instead.
    dns_sd_configs:
      - names: [stream-nb]
        type: A
        port: 8000
        refresh_interval: 5s
