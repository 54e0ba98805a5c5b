# Kafka, two workers, the trainer and Prometheus on one machine, published on loopback only.
name: nextcast

x-nextcast: &nextcast
  image: nextcast
  pull_policy: never
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  volumes: ["models:/var/lib/nextcast/models"]
  depends_on:
    kafka: {condition: service_healthy}

x-worker: &worker
  <<: *nextcast
  environment:
    NEXTCAST_BROKER: kafka:19092
    NEXTCAST_HTTP_TOKEN: ${NEXTCAST_HTTP_TOKEN:?make one with openssl rand -hex 32}
    NEXTCAST_HTTP_PLANNER_TOKEN: ${NEXTCAST_HTTP_PLANNER_TOKEN:?make one with openssl rand -hex 32}
  healthcheck:
    test: [CMD, python, -c, "from urllib.request import urlopen; urlopen('http://127.0.0.1:6066/readyz')"]
    interval: 10s
    start_period: 5m

services:
  kafka:
    image: apache/kafka:4.4.0
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENERS: HOST://:9092,INSIDE://:19092,CONTROLLER://127.0.0.1:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,INSIDE://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,INSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:19092", --list]
      interval: 30s
      start_period: 2m

  worker-1:
    <<: *worker
    build: {context: .., dockerfile: deploy/Dockerfile}
    command: [worker, --http-advertise, worker-1]
    ports: ["127.0.0.1:6066:6066"]

  worker-2:
    <<: *worker
    command: [worker, --http-advertise, worker-2]
    ports: ["127.0.0.1:6067:6066"]

  trainer:
    <<: *nextcast
    command: [train, --from-kafka, --every, 6h]
    environment:
      NEXTCAST_BROKER: kafka:19092
    depends_on:
      worker-1: {condition: service_healthy} # which has created the topics

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    secrets: [planner-token]
    volumes:
      - ./monitoring/prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ./monitoring/alerts.yaml:/etc/prometheus/alerts.yaml:ro
      - prometheus:/prometheus

secrets:
  planner-token: {environment: NEXTCAST_HTTP_PLANNER_TOKEN}

volumes:
  kafka:
  models:
  prometheus:
