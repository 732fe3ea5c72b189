"""When a relay may be given mail: its budget and its circuit breaker."""
