//! Generates the expression that makes a `Tool` of a function.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};

use super::arguments::Arguments;
use super::definition::Definition;
use super::set::takes_arc;
use crate::emit::local;
use crate::generics::Parameters;

/// An expression of type `Tool<__Deps>`. With `has_whole_deps`, the function's context is that of
/// the agent.
pub fn construction(tool: &Definition, scope: &Parameters, has_whole_deps: bool) -> TokenStream {
    let Definition { name, description, options, function, parameters, .. } = tool;
    let (runtime, settings) = (&options.runtime, &options.settings);
    let arguments = Arguments::of(parameters, scope, runtime);
    let Arguments { items, signature: decoder, pattern, .. } = &arguments;
    let (context, this) = (local("context"), local("this"));
    let share =
        function.signature.receiver().map(|_| quote!(let #this = ::std::sync::Arc::clone(&#this);));
    let body = call(tool, &arguments, has_whole_deps);
    let closure = function.closure(&quote!(#context, #pattern), &quote!(#share), &body, runtime);
    let constructor = if function.is_async() { quote!(async_tool) } else { quote!(sync_tool) };
    let (private, name) = (runtime.private_at(&function.signature.ident), name.expression(runtime));
    let files = parameters.iter().map(|parameter| parameter.docs.track_files());
    quote! {{
        #(#files)*
        #items
        #share
        #private::#constructor::<__Deps, _>(#name, #description, #decoder, #closure) #settings
    }}
}

/// Statements that call the function and render what it returns.
fn call(tool: &Definition, arguments: &Arguments, has_whole_deps: bool) -> TokenStream {
    let Definition { options, function, parameters, callee, .. } = tool;
    let (whole, own, this) = (local("context"), local("own_context"), local("this"));
    let (context, receiver) = (&function.context, function.signature.receiver());
    let values = || parameters.iter().zip(&arguments.values);
    let bind_context =
        context.as_ref().map(|context| context.bind(has_whole_deps, &options.runtime));
    let approval = tool.approval.as_ref().map(|rule| {
        let leading = receiver
            .map(|_| quote!(&*#this))
            .into_iter()
            .chain(context.as_ref().map(|_| quote!(&#own)));
        let values = values().map(|(parameter, value)| parameter.borrowed_argument(value));
        let is_needed = rule.apply(&Vec::from_iter(leading.chain(values)), receiver.is_some());
        quote!(if #is_needed { #whole.require_approval()?; })
    });
    let receiver = receiver.map(|receiver| match takes_arc(receiver) {
        true => quote!(::std::sync::Arc::clone(&#this),),
        false => quote!(&*#this,),
    });
    let context = context.iter().map(|context| context.argument());
    let values = values().map(|(parameter, value)| parameter.argument(value));
    let turbofish = &function.turbofish;
    let result = function.settled(
        &quote!(#callee #turbofish(#receiver #(#context,)* #(#values),*)),
        &options.runtime,
    );
    quote_spanned! {function.return_span()=>
        #bind_context
        #approval
        #result.tool_result()
    }
}
