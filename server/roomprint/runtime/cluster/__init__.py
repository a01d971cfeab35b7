"""Several machines: API replicas and tracker workers, joined by NATS JetStream and PostgreSQL."""
