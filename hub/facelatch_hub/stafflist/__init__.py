"""Reading a list of people as offices keep it. Nothing here touches the database.

bytes -> `table.read` -> `columns.settle` -> `rows.read` -> `services.importing`
"""
