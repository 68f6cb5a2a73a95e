"""The dashboard: static files that use the API as any client would."""
