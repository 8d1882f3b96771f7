from django import forms
from django.contrib import admin

from tests.host.models import Account, Entry


@admin.register(Account)
class AccountAdmin(admin.ModelAdmin):
    def get_queryset(self, request):
        rows = super().get_queryset(request)
        return rows if request.user.is_superuser else rows.filter(members=request.user)


class EntryForm(forms.ModelForm):
    def clean(self):
        if self.cleaned_data.get("kind") == "in" and self.cleaned_data.get("amount", 0) < 0:
            raise forms.ValidationError("Income cannot be negative.")


@admin.register(Entry)
class EntryAdmin(admin.ModelAdmin):
    form = EntryForm

    def get_queryset(self, request):
        rows = super().get_queryset(request)
        return rows if request.user.is_superuser else rows.filter(account__members=request.user, risk__lt=50)

    def get_readonly_fields(self, request, obj=None):
        return [] if request.user.is_superuser else ["notes"]

    def has_change_permission(self, request, obj=None):
        return super().has_change_permission(request, obj) and not (obj and obj.locked)

    def has_delete_permission(self, request, obj=None):
        return super().has_delete_permission(request, obj) and not (obj and obj.locked)

    def formfield_for_foreignkey(self, db_field, request, **kwargs):
        if db_field.name == "topic":
            kwargs["queryset"] = db_field.related_model.objects.filter(margin=0)
        return super().formfield_for_foreignkey(db_field, request, **kwargs)

    def save_model(self, request, obj, form, change):
        obj.notes = f"{request.user} saved {', '.join(form.changed_data)}"
        self.message_user(request, "Saved.")
        super().save_model(request, obj, form, change)
