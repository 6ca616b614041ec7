"""Who may pass which door: groups, hours, each door's policy, and lockdown."""
