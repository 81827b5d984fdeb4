"""What action.yml runs. Each step is a command that also runs outside GitHub."""
