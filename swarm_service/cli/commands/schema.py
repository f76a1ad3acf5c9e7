"""Print the JSON Schema of a report."""

import json

import click

from verifiers.report import Report


@click.command()
def command() -> None:
    schema = Report.model_json_schema(mode="serialization")
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    click.echo(json.dumps(dialect | schema, indent=2))
