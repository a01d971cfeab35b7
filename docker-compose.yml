# The server and PostgreSQL, for Compose 2.24 or newer. `docker compose up` needs no settings.
# Any that you want go in a file named .env beside this one; see docs/reference/deployment.md.
name: roomprint

x-service: &service
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local # rotates, where Docker's default would fill the disk

services:
  server: &server
    <<: *service
    build:
      context: .
      dockerfile: deploy/Dockerfile
    init: true # reaps the processes that build maps and reports
    cap_drop: [ALL]
    depends_on:
      database:
        condition: service_healthy
    env_file: # for any other setting of the server, such as ROOMPRINT_MQTT_URL
      - path: .env
        required: false
    environment:
      ROOMPRINT_DATABASE_URL: postgresql://roomprint@database/roomprint
      # Apart from the URL, so that any character may be in it. If it is empty, libpq reads the file.
      PGPASSWORD: &password ${ROOMPRINT_DATABASE_PASSWORD:-}
      PGPASSFILE: /run/database-password/pgpass
      ROOMPRINT_ADMIN_TOKEN:
      ROOMPRINT_PUBLIC_URL:
      ROOMPRINT_NATS_URL:
    ports:
      - ${ROOMPRINT_LISTEN:-8000}:8000
    volumes:
      - data:/data
      - &password-file password:/run/database-password:ro

  database:
    <<: *service
    image: postgres:17
    entrypoint: [sh, /start-database.sh]
    command: [postgres]
    environment:
      POSTGRES_USER: roomprint
      POSTGRES_DB: roomprint
      POSTGRES_PASSWORD: *password
    healthcheck:
      # Over TCP, since the first start answers on the socket while it is still setting up.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=roomprint]
      interval: 5s
      start_period: 60s
    volumes:
      - database:/var/lib/postgresql/data
      - password:/run/database-password
      - ./deploy/start-database.sh:/start-database.sh:ro,z

  proxy:
    <<: *service
    profiles: [tls]
    image: caddy:2
    depends_on: [server]
    environment:
      ROOMPRINT_DOMAIN: ${ROOMPRINT_DOMAIN:-localhost}
      ROOMPRINT_TLS: ${ROOMPRINT_TLS:-internal}
      ROOMPRINT_REPLICAS: ${ROOMPRINT_NATS_URL:+replica:8000}
    ports:
      - 80:80
      - 443:443
    volumes:
      - ./deploy/Caddyfile:/etc/caddy/Caddyfile:ro
      - certificates:/data

  # The profile `cluster`: a second replica, two workers and NATS. See docs/reference/scaling.md.
  replica:
    <<: *server
    profiles: [cluster]
    ports: []
    volumes: [*password-file]

  worker:
    <<: *server
    profiles: [cluster]
    command: [roomprint, work]
    deploy:
      replicas: 2
    healthcheck:
      disable: true # the image's asks for HTTP, which a worker does not serve
    ports: []
    volumes: [*password-file]

  nats:
    <<: *service
    profiles: [cluster]
    image: nats:2
    command: [--jetstream, --store_dir=/data]
    volumes:
      - stream:/data

volumes:
  stream:
  data:
  database:
  password:
  certificates:
