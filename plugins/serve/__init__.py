"""How people reach vagus: its port, the dashboard, and setting a project up."""
