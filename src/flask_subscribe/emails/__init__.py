"""From templates to MIME bytes."""
