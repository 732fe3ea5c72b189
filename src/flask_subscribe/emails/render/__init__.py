"""From a template and its variables to an email's HTML and text."""
