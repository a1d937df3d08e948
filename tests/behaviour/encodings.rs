//! What each encoding stores, and which one a design has.

use nosql_model::backend::Backend;
use nosql_model::layout::Layout;
use nosql_model::runtime::{Call, Timestamp, Turn};
use nosql_model::{Deployment, Design, Designer, Dynamo, Modeler, Mongo, Redis};
use serde_json::json;

use crate::{design, model};

const SHOP: &str = "
entities:
  Product: {count: 1M, fields: {id: uuid, price: decimal, details: {type: json, size: 60, max_size: 400}}}
reads:
  product: {from: Product, where: [id = :id], rate: 100/s}
writes:
  offer: {insert: Product, rate: 1/min}
";

fn encodings<B: Backend>(design: &Design) -> Vec<u32> {
    design.layout::<Layout<B::Binding>>().unwrap().structures.iter().map(|entry| entry.encoding).collect()
}

fn in_encoding_1<B: Backend>() -> Design {
    let mut layout: Layout<B::Binding> = design::<B>(SHOP).layout().unwrap();
    layout.structures.iter_mut().for_each(|entry| entry.encoding = 1);
    Designer::<B>::new().evaluate(&model(SHOP), &layout).unwrap()
}

/// The commands that store a product.
fn stored<B: Backend>(design: &Design, details: &str) -> String {
    let call = Call::new().value("id", "00112233-4455-4677-8899-aabbccddeeff").value("price", "55.36");
    let deployment = Deployment::<B>::from_design(design).unwrap();
    let mut write = deployment.write("offer", &call.value("details", details), Timestamp::from_millis(0)).unwrap();
    let Turn::Send(commands) = write.resume(Vec::new()).unwrap() else { panic!("nothing was sent") };
    json!(commands).to_string()
}

#[test]
fn values_are_pinned() {
    fn lines<B: Backend>() -> String {
        let (exact, spaced) = (r#"{"a":[1,2.5],"b":null}"#, r#"{"a": 1}"#);
        let designs = [(in_encoding_1::<B>(), exact), (design::<B>(SHOP), exact), (design::<B>(SHOP), spaced)];
        designs.map(|(design, details)| stored::<B>(&design, details) + "\n").concat()
    }
    insta::assert_snapshot!([lines::<Mongo>(), lines::<Dynamo>(), lines::<Redis>()].join("\n"));
}

#[test]
fn a_redesign_keeps_encoding_1_and_a_fresh_design_is_another_layout() {
    fn check<B: nosql_model::backend::Evolving>() {
        let (designer, old, fresh) = (Designer::<B>::new(), in_encoding_1::<B>(), design::<B>(SHOP));
        let grown = SHOP.replace("price: decimal", "price: decimal, cost: {type: decimal, optional: true}");
        assert_eq!(encodings::<B>(&designer.redesign(&model(&grown), &old).unwrap()), [1]);
        assert_eq!(encodings::<B>(&designer.redesign(&model(&grown), &fresh).unwrap()), [2]);

        let id = |design: &Design| Deployment::<B>::from_design(design).unwrap().fingerprint().id();
        assert_ne!(id(&old), id(&fresh));
        let moved = designer.rollout(&old, &fresh).unwrap();
        assert_eq!((&*moved.design().structures[0].name, encodings::<B>(moved.design())), ("product_v2", vec![2]));
    }
    check::<Mongo>();
    check::<Dynamo>();
    check::<Redis>();
}

#[test]
fn an_object_is_a_map_on_dynamodb() {
    let yaml = SHOP.replace(
        "price: decimal, details: {type: json, size: 60, max_size: 400}",
        "made: {type: object, fields: {city: string}}",
    );
    let call = Call::new().value("id", "00112233-4455-4677-8899-aabbccddeeff").value("made.city", "Oslo");
    let deployment = Deployment::<Dynamo>::from_design(&design::<Dynamo>(&yaml)).unwrap();
    let mut write = deployment.write("offer", &call, Timestamp::from_millis(0)).unwrap();
    let Turn::Send(commands) = write.resume(Vec::new()).unwrap() else { panic!("nothing was sent") };
    assert!(json!(commands).to_string().contains(r#""made":{"M":{"city":{"S":"Oslo"}}}"#), "{}", json!(commands));
}
