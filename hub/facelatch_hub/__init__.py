"""The hub: enrol once, sync to every door, and watch the fleet.

Each subject is a package of services, with its own `api`, `cli`, `views` and `forms`. A service
that changes something takes the acting user first. It checks their role, works in one
transaction, and leaves an entry in the audit trail. It raises `HubError` and changes nothing, or
it has succeeded. None talks to the broker: a worker finds in the database what is to be sent.
"""
