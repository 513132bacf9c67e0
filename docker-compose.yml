# docker compose --profile demo up --build, then open http://127.0.0.1:3000
# docs/deployment.md describes the profiles.
name: stream-nb

x-client: &client
  build: .  # The image brings its health check.
  init: true
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment: &environment
    STREAM_NB_KAFKA__BOOTSTRAP_SERVERS: kafka:19092
    STREAM_NB_HTTP__HOST: 0.0.0.0
    STREAM_NB_HTTP__PORT: 8000
  depends_on:
    kafka: {condition: service_healthy}
  logging: &logging
    driver: local  # It rotates its files.

x-service: &service
  <<: *client
  volumes: ["./configs/mail.toml:/etc/stream-nb.toml:ro"]
  networks:
    default:
      aliases: [stream-nb]  # By which Prometheus finds every process.

services:
  kafka:
    image: apache/kafka:4.1.2
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      CLUSTER_ID: c3RyZWFtLW5iLWthZmthIQ
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: HOST://0.0.0.0:9092,INTERNAL://0.0.0.0:19092,CONTROLLER://127.0.0.1:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,INTERNAL://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,INTERNAL:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      # As long as feedback.ledger_days: a late label needs its event.
      KAFKA_LOG_RETENTION_HOURS: 720
      # A topic that a client made by chance would have the wrong settings.
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_OFFSETS_TOPIC_NUM_PARTITIONS: 4
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_NUM_PARTITIONS: 4
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    healthcheck:
      # Kafka's own tools would start a JVM each time. The service waits for the rest by itself.
      test: [CMD, bash, -c, "</dev/tcp/127.0.0.1/19092"]
      interval: 5s
      start_period: 2m
    logging: *logging

  learner:
    <<: *service
    command: [run, --config, /etc/stream-nb.toml]
    ports: ["127.0.0.1:8000:8000"]

  standby:
    <<: *service
    profiles: [standby]
    command: [run, --config, /etc/stream-nb.toml]

  scorer:
    <<: *service
    profiles: [scorers]
    command: [run, --config, /etc/stream-nb.toml, --role, scorer]

  spamd:
    <<: *service
    profiles: [spamd]
    command: [spamd, --config, /etc/stream-nb.toml]
    environment:
      <<: *environment
      STREAM_NB_SPAMD__HOST: 0.0.0.0
    ports: ["127.0.0.1:7833:7833"]

  feeder:
    <<: *client
    profiles: [demo]
    entrypoint: [python, /feed.py]
    command: [--config, /etc/stream-nb.toml]
    volumes:
      - ./configs/mail.toml:/etc/stream-nb.toml:ro
      - ./deploy/demo/feed.py:/feed.py:ro
    healthcheck: {disable: true}
    depends_on:
      learner: {condition: service_healthy}

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]
      interval: 10s
      start_period: 1m
    logging: *logging

  grafana:
    image: grafana/grafana:12.3.1
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./deploy/grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./deploy/grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./deploy/grafana:/etc/stream-nb/dashboards:ro
    environment:
      # Anyone who reaches the port may look. There is no account, and so no password.
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/stream-nb/dashboards/model-quality.json
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]
      interval: 10s
      start_period: 2m
    depends_on:
      prometheus: {condition: service_healthy}
    logging: *logging

volumes:
  kafka:
  prometheus:
