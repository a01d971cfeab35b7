#!/bin/sh
# Starts PostgreSQL in its container. Unless .env gives a password, one is made up at the first start and
# kept in a volume that the server reads, in libpq's password file.
set -eu

if [ -z "${POSTGRES_PASSWORD:-}" ]; then
    file=/run/database-password/pgpass
    if [ ! -s $file ]; then
        # A new password would not open a database that has one already.
        if [ -s "$PGDATA/PG_VERSION" ]; then
            echo "This database has a password already. Put it in .env as ROOMPRINT_DATABASE_PASSWORD." >&2
            exit 1
        fi
        install -m 600 -o 10001 /dev/null $file.new # the server's user
        echo "*:*:*:$POSTGRES_USER:$(od -An -N24 -tx1 /dev/urandom | tr -d ' \n')" >$file.new
        sync $file.new
        mv $file.new $file
    fi
    POSTGRES_PASSWORD=$(cut -d: -f5 $file)
    export POSTGRES_PASSWORD
fi
exec docker-entrypoint.sh "$@"
