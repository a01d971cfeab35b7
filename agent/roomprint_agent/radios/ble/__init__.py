"""Bluetooth LE: raw HCI and BlueZ on Linux, and bleak anywhere."""
