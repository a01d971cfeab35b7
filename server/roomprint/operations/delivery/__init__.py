"""What waits to be sent to webhooks, notifiers and the MQTT broker. The integrations do the sending."""
