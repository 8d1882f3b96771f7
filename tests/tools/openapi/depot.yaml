openapi: 3.0.3
info: {title: Depot, version: "1"}
servers:
  - url: https://{region}.depot.test/v1
    variables: {region: {default: eu}}
security:
  - key: []
paths:
  /orders:
    get:
      operationId: listOrders
      summary: Lists the orders.
      parameters:
        - {name: country, in: query, required: true, schema: {type: string, enum: [NO, SE]}}
        - {name: customer, in: query, schema: {type: integer}}
        - {name: ids, in: query, explode: false, schema: {type: array, items: {type: integer}}}
        - {name: pageToken, in: query, schema: {type: string}}
        - {name: X-Trace, in: header, schema: {type: string, format: uuid}}
      responses: &ok
        "200": {description: Done}
  /orders/{id}:
    parameters:
      - {name: id, in: path, required: true, schema: {type: integer, minimum: 0, exclusiveMinimum: true}}
    put:
      operationId: saveOrder
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Order"}
      responses: *ok
  /notes:
    post:
      security:
        - login: []
      requestBody:
        content:
          application/x-www-form-urlencoded:
            schema:
              required: [text]
              properties: {text: {type: string}, tags: {type: array, items: {type: string}}}
              type: object
      responses: *ok
components:
  securitySchemes:
    key: {type: apiKey, in: query, name: key}
    login: {type: http, scheme: basic}
  schemas:
    Record:
      type: object
      required: [created]
      properties:
        id: {type: string}
        created: {type: string, readOnly: true}
    Order:
      allOf:
        - $ref: "#/components/schemas/Record"
        - required: [box]
          properties:
            box: {$ref: "#/components/schemas/Box"}
            note: {type: string, nullable: true}
    Box:
      type: object
      properties:
        label: {type: string}
        inside: {type: array, items: {$ref: "#/components/schemas/Box"}}
