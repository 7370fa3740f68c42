"""What vagus may request of an app, and of which server. Every plugin that sends the app a request asks here first."""
