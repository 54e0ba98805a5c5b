"""The local broker, and reading from Kafka: subscriptions, Avro and resending."""
