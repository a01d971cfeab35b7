"""Wi-Fi on Linux, through iw, hostapd and packet sockets."""
