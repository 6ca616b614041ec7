"""Reading a list of people as offices keep it. Nothing here touches the database.

bytes -> `table.read` -> `columns.settle` -> `marks.find` -> `rows.read` -> `imports.importing`
"""
