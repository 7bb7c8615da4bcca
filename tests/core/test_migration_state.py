"""Migrations leave related models as they were after an addition, and must not act on such an outdated one."""

from django.db import connection, migrations, models
from django.db.migrations.state import ProjectState

from core.db import migration_state

REFERENCES = """
SELECT table_name, data_type FROM information_schema.columns WHERE table_name ~ '^shop_' AND column_name ~ '_id$'
"""
ADDITIONS = [
    migrations.CreateModel("Shelf", [("id", models.AutoField(primary_key=True))]),
    migrations.CreateModel("Book", [("shelf", models.OneToOneField("shop.Shelf", models.CASCADE, primary_key=True))]),
    migrations.CreateModel("Loan", [("id", models.AutoField(primary_key=True))]),
    migrations.AddField("Loan", "book", models.ForeignKey("shop.Book", models.CASCADE)),
    migrations.AddField("Book", "title", models.TextField(default="")),
    migrations.AddField("Shelf", "room", models.TextField(default="Hall")),
    migrations.AddIndex("Shelf", models.Index(fields=["room"], name="shelf_room")),
]


def migrate(*operations):
    migration_state.install()
    migration = migrations.Migration("test", "shop")
    migration.operations = [*ADDITIONS, *operations]
    with connection.schema_editor() as editor:
        migration.apply(ProjectState(), editor)


def test_a_changed_key_reaches_every_column_that_refers_to_it(db):
    migrate(migrations.AlterField("Shelf", "id", models.BigAutoField(primary_key=True)))
    with connection.cursor() as cursor:
        assert dict(cursor.execute(REFERENCES).fetchall()) == {"shop_book": "bigint", "shop_loan": "bigint"}


def test_python_code_sees_added_fields_through_relations(db):
    rooms = []

    def lend(apps, editor):
        Shelf, Book, Loan = (apps.get_model("shop", name) for name in ("Shelf", "Book", "Loan"))
        Loan.objects.create(book=Book.objects.create(shelf=Shelf.objects.create()))
        rooms.extend(Loan.objects.values_list("book__shelf__room", flat=True))

    migrate(migrations.RunPython(lend))
    assert rooms == ["Hall"]
