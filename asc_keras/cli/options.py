"""Options that several commands share."""

import click

system = click.option("--system", default="default", show_default=True, help="See `asc-keras systems`.")
group_by = click.option(
    "--group-by", metavar="REGEX", help="Files in whose names it finds the same text are one recording."
)
copy = click.option(
    "--copy", metavar="FOLDER", help="Your own copy of a named data set, unpacked or as archives."
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
scheduler = click.option("--scheduler", "client", metavar="ADDRESS", help="Work on this Dask cluster.")
