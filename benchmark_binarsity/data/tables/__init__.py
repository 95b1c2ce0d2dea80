"""The steps of `read_table`: a file as cells, the table among them, and its typed columns."""
