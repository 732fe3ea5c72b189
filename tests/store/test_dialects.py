"""SQL for a database that the tests do not run."""

import sqlalchemy as sa
from sqlalchemy.dialects import mysql

from flask_subscribe.store import dialects, tables


def test_the_fan_out_has_no_row_alias_on_mysql_8():
    """MySQL takes `AS new` only after VALUES. The lowest SQLAlchemy puts it after a SELECT too."""
    mysql_8 = mysql.dialect()
    mysql_8._requires_alias_for_on_duplicate_key = True
    readers = sa.select(tables.subscribers.c.id.label("subscriber_id"))
    sql = str(dialects.insert_new_from("mysql", tables.sends, readers).compile(dialect=mysql_8))
    assert sql.startswith("INSERT IGNORE INTO subscribe_sends (subscriber_id")
    assert "AS new" not in sql
