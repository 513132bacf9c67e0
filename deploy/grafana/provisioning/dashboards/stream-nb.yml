apiVersion: 1
providers:
  - name: stream-nb
    type: file
    options:
      path: /etc/stream-nb/dashboards
