from django.contrib import admin

from agents.admin.batches import run_agent
from examples.shop.models import Appointment, Order, OrderLine, Product, Refund, Ticket, Variant


class VariantInline(admin.TabularInline):
    model = Variant
    extra = 0


class OrderLineInline(admin.TabularInline):
    model = OrderLine
    extra = 0


@admin.register(Product)
class ProductAdmin(admin.ModelAdmin):
    list_display = ["name", "colour", "price"]
    search_fields = ["name", "colour"]
    inlines = [VariantInline]


@admin.register(Order)
class OrderAdmin(admin.ModelAdmin):
    list_display = ["number", "customer", "status", "placed_at", "total"]
    list_filter = ["status"]
    search_fields = ["number"]
    inlines = [OrderLineInline]


@admin.register(Ticket)
class TicketAdmin(admin.ModelAdmin):
    list_display = ["subject", "customer", "team", "urgent", "resolved"]
    list_filter = ["resolved", "team", "urgent"]
    actions = [run_agent]


admin.site.register(Appointment, list_display=["starts_at", "customer"])
admin.site.register(Refund, list_display=["order", "amount", "created_at"])
