from django.contrib import admin

from agents.admin.batches import run_agent
from desk.models import Note

admin.site.register(Note, actions=[run_agent])
