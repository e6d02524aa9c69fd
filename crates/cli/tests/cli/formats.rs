//! Parquet, workbooks and compressed files, through every command.

use crate::Sandbox;

const ORDERS: [&str; 5] =
    ["orders.csv", "orders.csv.gz", "orders.csv.zst", "orders.parquet", "orders.xlsx"];
const FIT: &str = "--target price --model ridge";

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    for name in ORDERS.into_iter().chain(["trips.csv", "trips.parquet"]) {
        sandbox.copy(&format!("tables/{name}"));
    }
    sandbox
}

#[test]
fn one_table_gives_one_model_file_in_every_format() {
    let sandbox = sandbox();
    for (files, options) in
        [(&ORDERS[..], FIT), (&["trips.csv", "trips.parquet"], "--target price --model ridge")]
    {
        sandbox.ok(&format!("fit {} {options} -o plain.json", files[0]));
        let predictions = sandbox.ok(&format!("predict plain.json {}", files[0])).stdout;
        for file in &files[1..] {
            sandbox.ok(&format!("fit {file} {options} -o m.json"));
            assert_eq!(sandbox.read("m.json"), sandbox.read("plain.json"), "{file}");
            assert_eq!(sandbox.ok(&format!("predict plain.json {file}")).stdout, predictions);
            sandbox.ok(&format!("verify plain.json {file}"));
        }
    }
}

#[test]
fn a_nested_column_can_be_ignored_and_has_no_other_use() {
    let sandbox = Sandbox::new();
    sandbox.copy("tables/types.parquet");
    let fit = "fit types.parquet --model ridge --ignore span,trip.took";
    sandbox.ok(&format!("{fit} --target i8 -o plain.json"));
    sandbox.ok(&format!("{fit},tags,BLOB --target i8 -o m.json"));
    let predict = |model| sandbox.ok(&format!("predict {model} types.parquet")).stdout;
    assert_eq!(predict("m.json"), predict("plain.json"));
    sandbox.ok("verify m.json types.parquet");
    let why = [r#"column "tags" cannot be used: it holds lists, maps or bytes"#];
    sandbox.fails(&format!("{fit} --target tags"), 1, &why);
    sandbox.fails("predict m.json types.parquet --keep tags", 1, &why);
}

#[test]
fn an_offset_may_have_seconds() {
    let sandbox = Sandbox::new();
    let rows = |time: &str| {
        let row = |day| format!("1880-01-{day} {time},{}.5\n", day * 7 % 11);
        format!("when,y\n{}", String::from_iter((10..30).map(row)))
    };
    sandbox.write("whole.csv", rows("12:00:00-05:00"));
    sandbox.write("local.csv", rows("12:00:00-04:59:59"));
    sandbox.ok("fit local.csv --target y --model ridge -o m.json");
    let predict = |file| sandbox.ok(&format!("predict m.json {file}")).numbers("prediction");
    // The trend is in UTC, where the two are a second apart.
    for (whole, local) in predict("whole.csv").into_iter().zip(predict("local.csv")) {
        assert!((whole - local).abs() < 1e-5, "{whole} {local}");
    }
}

#[test]
fn every_command_takes_every_format() {
    let sandbox = sandbox();
    sandbox.ok(&format!("fit orders.csv {FIT} -o m.json"));
    let score = sandbox.json("evaluate m.json orders.csv")["mse"].clone();
    for file in &ORDERS[1..] {
        assert_eq!(sandbox.json(&format!("evaluate m.json {file}"))["mse"], score);
        sandbox.ok(&format!("tune {file} {FIT} --trials 2 --folds 2"));
        sandbox.ok(&format!("path {file} --target price"));
        sandbox.ok(&format!("fit {file} --resume m.json -o again.json"));
    }
}

#[test]
#[cfg(unix)]
fn pipes_and_odd_names_are_read_by_their_content() {
    let sandbox = sandbox();
    sandbox.ok(&format!("fit orders.csv {FIT} -o plain.json"));
    let same =
        |source: &str| format!("dualfit fit {source} {FIT} -o m.json; cmp m.json plain.json");
    for file in ORDERS {
        let upper = file.to_uppercase().replace("ORDERS", "upper");
        sandbox.shell(&format!("cat {file} | {}; cp {file} {upper}; {}", same("-"), same(&upper)));
    }
    sandbox.shell(&format!("cp orders.parquet part-0000; {}", same("part-0000")));
    sandbox.shell(&format!("gzip -k orders.parquet; {}", same("orders.parquet.gz")));
    sandbox.shell(&format!("cp orders.csv export.xls; {}", same("export.xls")));
}

#[test]
#[cfg(unix)]
fn libsvm_files_may_be_compressed() {
    let sandbox = sandbox();
    sandbox.write("train.svm", "1 1:2\n-1 1:-1 2:1\n1 2:3\n-1 1:-2\n");
    sandbox.shell(
        "(head -n 1 train.svm | gzip; tail -n 3 train.svm | gzip) > train.svm.gz
         dualfit fit train.svm -o a; dualfit fit train.svm.gz -o b; dualfit fit - -o c < train.svm.gz
         cmp a b; cmp a c
         dualfit libsvm train train.svm d; dualfit libsvm train train.svm.gz e; cmp d e",
    );
    sandbox.fails("predict a orders.parquet", 1, &["a Parquet file, not a LIBSVM file"]);
}
