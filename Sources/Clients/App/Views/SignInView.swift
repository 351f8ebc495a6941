#if canImport(SwiftUI) && os(iOS)
    import SwiftUI

    struct SignInView: View {
        @Bindable var model: SignInModel

        var body: some View {
            Form {
                Section("Server") {
                    TextField("alerts.example.com", text: $model.server).keyboardType(.URL)
                }
                Section {
                    TextField("Name", text: $model.name).textContentType(.username)
                    SecureField("Password", text: $model.password).textContentType(.password)
                    Button("Sign in") { Task { await model.submit() } }.disabled(!model.canSubmit)
                } footer: {
                    if let failure = model.failure { Text(verbatim: failure).foregroundStyle(.red) }
                }
                if model.offersSingleSignOn {
                    Button("Use single sign-on") { Task { await model.submitSingleSignOn() } }.disabled(model.isBusy)
                }
            }
            .textInputAutocapitalization(.never)
            .autocorrectionDisabled()
            .overlay { if model.isBusy { ProgressView() } }
        }
    }
#endif
