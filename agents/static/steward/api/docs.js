const root = document.getElementById("docs");

window.SwaggerUIBundle({
  domNode: root,
  url: root.dataset.schema,
  deepLinking: true,
  validatorUrl: null, // by default the schema's address is sent to a validator on the internet
  // Whoever is logged in can try the calls without a key.
  requestInterceptor(request) {
    request.headers[root.dataset.csrfHeader] = root.dataset.csrfToken;
    return request;
  },
});
