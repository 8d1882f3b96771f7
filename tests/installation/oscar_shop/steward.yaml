version: 1
providers:
  - {name: local, kind: compatible, base_url: {env: MODEL_URL}}
presets:
  - {key: default, provider: local, model: test-model, active: true}
knowledge:
  - name: conditions
    description: Retours et livraison
    language: fr
    audience: visitors
    rows:
      - model: flatpages.FlatPage
        title_field: title
        fields: [content]
        scope: public
        filter: {registration_required: false}
        untrusted: false
model_sources:
  - name: products
    label: le catalogue
    model: catalogue.Product
    scope: public
    visitors: true
    operations: [search]
    readable_fields: [title, description]
    children: [stockrecords__price]
    filter: {is_public: true, parent__is_public__not: false}
  - name: my_orders
    label: vos commandes
    model: order.Order
    scope: owner
    owner_path: user
    operations: [search, get]
    readable_fields: [number, status, total_incl_tax, date_placed]
    children: [lines__title, lines__quantity, lines__line_price_incl_tax]
  - name: sales
    model: order.Order
    scope: admin
    operations: [aggregate]
    readable_fields: [status, total_incl_tax, date_placed]
agents:
  - name: vendeur
    label: Le vendeur
    system_prompt: Tu aides les clients d'une boutique de thé. Réponds en français.
    audience: visitors
    bubble_greeting: Bonjour ! Une question ?
    allowed_tools: [search_products, search_my_orders, get_my_orders, refund_order, hand_over]
    knowledge: [conditions]
  - name: moderateur
    system_prompt: Tu modères les avis. Rejette la publicité.
  - name: comptable
    system_prompt: Tu résumes les ventes.
    allowed_tools: [aggregate_sales, current_time]
triggers:
  - name: triage
    event: create
    model: reviews.ProductReview
    fields: [title, body, score]
    agent: moderateur
    message: Modère cet avis.
    write_back: {status: status}
    run_as: admin
  - name: Ventes-hebdomadaires
    schedule: "0 8 * * 1"
    timezone: Europe/Paris
    agent: comptable
    message: Résume les ventes de la semaine.
    mail_to: [owner@example.com]
    run_as: admin
