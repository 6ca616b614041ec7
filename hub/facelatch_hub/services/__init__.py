"""Every change of state, for the commands, the REST API and the console alike.

A function that changes something takes the acting user first. It checks their role, works in one
transaction, and leaves an entry in the audit trail. It raises `HubError` and changes nothing, or
it has succeeded. None talks to the broker: a worker finds in the database what is to be sent.
"""
