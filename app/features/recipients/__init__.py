"""Who is told of alarms: webhooks and mail."""
