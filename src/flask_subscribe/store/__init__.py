"""Tables, transactions and migrations. Only this package knows which database it is on."""
