"""What each kind of email says, and the variables that its template gets."""
