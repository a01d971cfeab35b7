# The server as an app of Home Assistant OS. It has never been run under the Supervisor.
name: roomprint
slug: roomprint
version: "0.1.0"
description: Which room a phone or tag is in, from Bluetooth proxies and other monitors.
arch: [aarch64, amd64]
startup: services
stage: experimental
backup: cold # SQLite's files are only consistent while the server is stopped
ports:
  8000/tcp: 8000
ports_description:
  8000/tcp: The web pages and the API
webui: http://[HOST]:[PORT:8000]/
options: {}
schema:
  admin_token: password?
  public_url: url?
