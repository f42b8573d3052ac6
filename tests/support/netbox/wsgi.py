"""NetBox, with a fresh administrator's token written to the file `token`. NetBox's gunicorn loads this."""

from pathlib import Path

from netbox.wsgi import application  # noqa: F401

# isort: split
from users.models import Token, User

token = Token(user=User.objects.create_superuser("admin"))
token.save()
Path("token").write_text(token.get_auth_header_prefix().split()[-1] + token.token)
