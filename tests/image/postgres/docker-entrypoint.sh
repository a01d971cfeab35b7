#!/bin/sh
# At the first start, makes a database that needs POSTGRES_PASSWORD over the network.
set -eu
as_postgres="setpriv --reuid postgres --regid postgres --init-groups"
install -d -o postgres -m 700 "$PGDATA"
if [ ! -s "$PGDATA/PG_VERSION" ]; then
    echo "${POSTGRES_PASSWORD:?}" >/tmp/password
    $as_postgres initdb --username "$POSTGRES_USER" --pwfile /tmp/password --encoding UTF8 --no-sync
    rm /tmp/password
    echo "host all all all scram-sha-256" >>"$PGDATA/pg_hba.conf"
    echo "listen_addresses = '*'" >>"$PGDATA/postgresql.conf"
    echo "CREATE DATABASE $POSTGRES_DB" | $as_postgres postgres --single postgres
fi
exec $as_postgres "$@"
