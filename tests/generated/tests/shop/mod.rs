//! One day in the shop, as an application would write it.

/// Defines `day`, for the code that was generated for one engine.
macro_rules! day {
    ($($module:ident)::+, $backend:ty) => {
        use generated_tests::$($module)::+::*;
        use nosql_model::runtime::{AsyncStore, Cursor, Decimal, ExecutionError, Outcome, Timestamp, Uuid};

        const ANN: Uuid = Uuid::from_bytes([7; 16]);

        fn money(text: &str) -> Decimal {
            text.parse().unwrap()
        }

        fn order(id: i64, wanted: i64) -> PlaceOrder {
            let placed_at = Timestamp::from_millis(1_800_000_000_000 + id);
            let sku = || "a#1:{x}".to_owned();
            PlaceOrder {
                order: Order { id, placed_at, total: money("2.50"), status: OrderStatus::Open, customer_id: ANN },
                lines: vec![PlaceOrderLines { number: 1, quantity: wanted, product_sku: sku() }],
                lines_product: vec![PlaceOrderLinesProduct { sku: Some(sku()), stock: -wanted, wanted }],
                customer: PlaceOrderCustomer { orders_placed: 1 },
            }
        }

        async fn stock(shop: &Client<impl AsyncStore<$backend>>) -> Product {
            let ann = Customer { id: ANN, name: "Ann".into(), email: "a@x".into(), born: None, orders_placed: 0 };
            assert_eq!(shop.sign_up(&ann).await.unwrap(), Outcome::Applied);
            let twin = Customer { id: Uuid::from_bytes([8; 16]), ..ann };
            assert_eq!(shop.sign_up(&twin).await.unwrap(), Outcome::Duplicate);
            let product = Product {
                sku: "a#1:{x}".into(),
                stock: 7,
                weight: -0.5,
                listed: true,
                photo: vec![0, 255],
                details: "{\"a\": 1}".into(),
                sizes: vec![ProductSizes::ExtraLarge],
                prices: [("€".to_owned(), money("9.99"))].into(),
            };
            let mut tags = Vec::new();
            for name in ["new", "red"] {
                assert_eq!(shop.load_tag(&Tag { name: name.into() }).await.unwrap(), Outcome::Applied);
                tags.push(AddProductTags { tags_name: name.into() });
            }
            assert_eq!(
                shop.add_product(&AddProduct { product: product.clone(), tags }).await.unwrap(),
                Outcome::Applied
            );
            let untag = Untag { sku: product.sku.clone(), tags_name: "new".into() };
            assert_eq!(shop.untag(&untag).await.unwrap(), Outcome::Applied);
            product
        }

        async fn history(shop: &Client<impl AsyncStore<$backend>>) -> Vec<i64> {
            let (mut ids, mut after) = (Vec::new(), None::<Cursor>);
            loop {
                let page = shop.history(&History { customer: ANN }, after).await.unwrap();
                ids.extend(page.records.iter().map(|row| row.id));
                let Some(next) = page.next else { return ids };
                after = Some(next.to_string().parse().unwrap());
            }
        }

        pub async fn day(shop: &Client<impl AsyncStore<$backend>>) {
            let product = stock(shop).await;
            for id in 1..=3 {
                assert_eq!(shop.place_order(&order(id, 2)).await.unwrap(), Outcome::Applied);
            }
            assert_eq!(shop.place_order(&order(4, 2)).await.unwrap(), Outcome::RequirementFailed);
            let mut inexact = order(5, 1);
            inexact.order.total = money("0.001");
            assert!(matches!(shop.place_order(&inexact).await, Err(ExecutionError::BadCall { .. })));
            assert_eq!(history(shop).await, [3, 2, 1]);

            let page = shop.product_page(&ProductPage { sku: product.sku.clone() }).await.unwrap().unwrap();
            assert_eq!((page.stock, page.weight, page.listed, &page.photo), (1, -0.5, true, &product.photo));
            assert_eq!((page.details, page.sizes, page.prices), (product.details, product.sizes, product.prices));
            assert_eq!(page.tags, [ProductPageTagsRow { name: "red".into() }]);

            let ship = Ship { id: 2, status: OrderStatus::Shipped, from: OrderStatus::Open };
            assert_eq!(shop.ship(&ship).await.unwrap(), Outcome::Applied);
            assert_eq!(shop.ship(&ship).await.unwrap(), Outcome::RequirementFailed);
            let born = Some("1990-02-03".parse().unwrap());
            assert_eq!(shop.rename(&Rename { id: ANN, name: "Anne".into(), born }).await.unwrap(), Outcome::Applied);
            let lines = vec![OrderPageLinesRow { quantity: 2, product_sku: product.sku }];
            let shipped = OrderPageRow { status: OrderStatus::Shipped, customer_name: "Anne".into(), lines };
            assert_eq!(shop.order_page(&OrderPage { id: 2 }).await.unwrap(), Some(shipped));
            let ann = shop.by_email(&ByEmail { email: "a@x".into() }).await.unwrap().unwrap();
            assert_eq!((ann.id, ann.born, ann.orders_placed), (ANN, born, 3));

            let spent = shop.spending(&Spending { customer: ANN }).await.unwrap();
            assert_eq!(spent, SpendingRow { orders: 3, spent: Some(money("7.5")) });
            let groups =
                shop.by_status(&ByStatus { customer: ANN, statuses: vec![OrderStatus::Shipped] }).await.unwrap();
            assert_eq!(groups, [ByStatusRow { status: OrderStatus::Shipped, mean: Some(2.5) }]);
            let profile = shop.profile(&Profile { id: ANN }).await.unwrap().unwrap();
            assert_eq!(profile.orders.last, Some(order(3, 1).order.placed_at));

            assert_eq!(shop.forget_orders(&ForgetOrders { customer: ANN }).await.unwrap(), Outcome::Applied);
            assert_eq!(shop.order_page(&OrderPage { id: 2 }).await.unwrap(), None);
            assert_eq!(
                shop.spending(&Spending { customer: ANN }).await.unwrap(),
                SpendingRow { orders: 0, spent: None }
            );
        }
    };
}
