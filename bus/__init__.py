"""Messages, mailboxes, publish and ask. Importing this package does not import trio."""
