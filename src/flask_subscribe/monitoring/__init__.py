"""How sending stands, for the `status` command, the admin area and the doctor."""
